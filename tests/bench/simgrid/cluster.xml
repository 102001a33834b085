<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- Each rank has a core as fast as the host's, and a full-duplex link of 10 Gbit/s to a switch
     that never blocks. A message crosses two links, so its latency is 2 microseconds. -->
<platform version="4.1">
  <config>
    <prop id="smpi/host-speed" value="1Gf"/>
    <!-- SMPI's own factors describe TCP on gigabit Ethernet. -->
    <prop id="smpi/lat-factor" value="0:1"/>
    <prop id="smpi/bw-factor" value="0:1"/>
    <prop id="network/crosstraffic" value="0"/>
    <!-- A message takes half a microsecond of its sender's time. -->
    <prop id="smpi/os" value="0:5e-7:0"/>
    <prop id="smpi/ois" value="0:5e-7:0"/>
    <prop id="smpi/coll-selector" value="ompi"/>
  </config>
  <cluster id="cluster" prefix="core" suffix="" radical="0-1023" speed="1Gf" bw="10Gbps" lat="1us"
           sharing_policy="SPLITDUPLEX"/>
</platform>
