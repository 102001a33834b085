"""Three hosts, each a network namespace with a name of its own, joined by a bridge."""

from pathlib import Path

import numpy as np
from harness import PROGRAM, ROOT
from jobs import numbers_in

HOSTS = ["10.0.0.1", "10.0.0.2", "10.0.0.3"]

# Stands in for ssh.
AGENT = """#!/bin/sh
host=$1
shift
exec ip netns exec "$host" unshare --uts sh -c "hostname host${host##*.}; $*"
"""


def test_three_hosts_over_tcp_give_the_weights_of_one(case_of, sandbox):
    case = case_of("kmm")
    sandbox.shell("ip link add name switch type bridge; ip link set dev switch up")
    for number, host in enumerate(HOSTS):
        sandbox.shell(f"""
            ip netns add {host}
            ip link add name port{number} type veth peer name eth0 netns {host}
            ip link set dev port{number} master switch up
            ip -n {host} address add {host}/24 dev eth0
            ip -n {host} link set dev eth0 up
            ip -n {host} link set dev lo up""")
    Path("hosts").write_text("".join(f"{host} slots=1\n" for host in HOSTS))
    Path("agent").write_text(AGENT)
    Path("agent").chmod(0o755)

    sandbox.run(
        *["ip", "netns", "exec", HOSTS[0], ROOT / "mpi_launch" / "submit.sh"],
        *["--hostfile", "hosts", "--program", PROGRAM, *case.arguments],
        OMPI_MCA_plm_rsh_agent=str(Path("agent").resolve()),
        OMPI_MCA_btl="self,tcp",
    )

    np.testing.assert_array_equal(numbers_in(case.job.out), case.expected)
    for host in HOSTS:
        sent = sandbox.run(
            "ip", "netns", "exec", host, "cat", "/sys/class/net/eth0/statistics/tx_bytes"
        )
        assert int(sent) > 50_000, "each host must have sent its share of the rows"
