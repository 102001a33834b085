#!/usr/bin/env bash
# Writes a job script for one mmd_dist command, and hands it to Slurm, to PBS or to bash.
set -euo pipefail

usage() {
    cat <<'END'
Run an mmd_dist command on a cluster, with a checkpoint. Under Slurm and PBS, the job saves its
progress before the time limit and queues itself again.

Usage: mmd_dist-submit [OPTIONS] COMMAND [ARGUMENTS]

Options:
  --scheduler slurm|pbs|mpirun  Default: mpirun with --hostfile, else the one that is installed
  --ranks N                     MPI ranks, one a core. Slurm and PBS need it
  --time [DAYS-]HH:MM:SS        The time limit of each run. Slurm and PBS need it
  --nodes N                     Spread the ranks over this many nodes
  --queue NAME                  The partition or queue
  --account NAME                The account to charge
  --name NAME                   The job's name (default mmd_dist-COMMAND)
  --directive TEXT              One more #SBATCH or #PBS line, such as --mem=64G. May be repeated
  --warning SECONDS             Stop this long before the limit (default 180, or a quarter of it)
  --requeues N                  Queue the job again at most this often (default 20)
  --hostfile FILE               The hosts for plain mpirun
  --setup LINE                  A shell line to run first, such as a module load. May be repeated
  --launcher LINE               What starts the ranks, such as 'srun --mpi=pmix' (default mpirun)
  --program FILE                The mmd_dist to run (default: the one beside this script)
  --dry-run                     Print the job script, and submit nothing
  --help                        Show this help

Example:
  mmd_dist-submit --ranks 256 --time 04:00:00 kmm --train a.h5 --test b.h5 --out weights.h5
END
}

refuse() {
    printf 'mmd_dist-submit: error: %s\n' "$*" >&2
    exit 2
}

# require OPTION VALUE PATTERN DESCRIPTION
require() {
    [[ $2 =~ ^($3)$ ]] || refuse "$1 must be $4, not '$2'"
}

scheduler='' ranks='' time='' nodes='' queue='' account='' name='' warning='' requeues=''
hostfile='' launcher='' program='' dry_run=false directives=() setup=() words=()

# set_option OPTION VALUE
set_option() {
    case $1 in
    --scheduler) require "$@" 'slurm|pbs|mpirun' 'slurm, pbs or mpirun' ;;
    --ranks | --nodes | --warning) require "$@" '[1-9][0-9]{0,8}' 'a whole number above 0' ;;
    --requeues) require "$@" '0|[1-9][0-9]{0,8}' 'a whole number' ;;
    --time) require "$@" '([0-9]+-)?[0-9]+:[0-5][0-9]:[0-5][0-9]' 'HH:MM:SS or DAYS-HH:MM:SS' ;;
    --queue | --account | --name) require "$@" '[[:alnum:]_.,@+/-]+' 'one plain word' ;;
    --directive) require "$@" '-[^[:cntrl:]]+' 'one line that starts with a dash' ;;
    --hostfile) [ -r "$2" ] || refuse "cannot read the hostfile $2" ;;
    --setup | --launcher | --program) ;;
    *) refuse "there is no option $1; a command's own options go after its name. See --help" ;;
    esac
    case $1 in
    --directive) directives+=("$2") ;;
    --setup) setup+=("$2") ;;
    *) printf -v "${1#--}" %s "$2" ;;
    esac
}

parse() {
    while [[ ${1:-} == -* ]]; do
        case $1 in
        --help | -h) usage && exit ;;
        --dry-run) dry_run=true ;;
        --) shift && break ;;
        --*=*) set_option "${1%%=*}" "${1#*=}" ;;
        *)
            [ $# -gt 1 ] || refuse "$1 needs a value"
            set_option "$1" "$2"
            shift
            ;;
        esac
        shift
    done
    [ "${1:-}" != mmd_dist ] || shift
    [ $# -gt 0 ] || refuse "name a command, such as kmm; see --help"
    require 'the command' "$1" '[a-z]+' 'a name such as kmm'
    words=("$@")
    local word
    for word; do
        [ "$word" != : ] || refuse "mpirun takes a lone ':' for itself; write --option=: instead"
    done
}

is_installed() {
    command -v "$1" >/dev/null
}

choose_scheduler() {
    if [ -n "$scheduler" ]; then
        return
    elif [ -z "$hostfile" ] && is_installed sbatch; then
        scheduler=slurm
    elif [ -z "$hostfile" ] && is_installed qsub; then
        scheduler=pbs
    else
        scheduler=mpirun
    fi
}

find_program() {
    local here candidate
    here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
    for candidate in "$here/mmd_dist" "${MMD_DIST_BUILD:-${here%/*}/build}/src/mmd_dist" mmd_dist; do
        program=$(command -v "$candidate") && return
    done
    refuse "cannot find mmd_dist; build it, or name it with --program"
}

settle_limits() {
    [ -z "$hostfile" ] || refuse "--hostfile is for plain mpirun; $scheduler chooses the hosts"
    if [ -z "$ranks" ] || [ -z "$time" ]; then
        refuse "a $scheduler job needs --ranks and --time"
    fi
    local days=0 hours minutes seconds
    [[ $time != *-* ]] || days=${time%-*}
    IFS=: read -r hours minutes seconds <<<"${time#*-}"
    limit=$((((10#$days * 24 + 10#$hours) * 60 + 10#$minutes) * 60 + 10#$seconds))
    : "${warning:=$((limit < 720 ? (limit + 3) / 4 : 180))}" "${requeues:=20}"
    : "${name:=mmd_dist-${words[0]}}"
    ((warning < limit)) || refuse "--time $time must be longer than the warning of $warning seconds"
    ((${nodes:-1} <= ranks)) || refuse "--nodes $nodes is more than --ranks $ranks"
    if [ "$scheduler" = pbs ] && ((ranks % ${nodes:-1})); then
        refuse "PBS needs --ranks $ranks to be a multiple of --nodes $nodes"
    fi
}

# The name depends only on the command, so that submitting it again continues the job.
add_checkpoint() {
    [[ ${words[0]} =~ ^(kmm|mmd|train|mask|monitor)$ ]] || return 0
    local word previous='' stem
    stem=mmd_dist-$(printf '%s\0' "${words[@]}" | cksum | cut -d ' ' -f 1)
    for word in "${words[@]}"; do
        [[ $word != --checkpoint && $word != --checkpoint=* ]] || return 0
        [[ $word != --out=* ]] || stem=${word#--out=}
        [ "$previous" != --out ] || stem=$word
        previous=$word
    done
    words+=(--checkpoint "$stem.checkpoint")
}

# print_lines PREFIX LINE...: leaves out the empty ones.
print_lines() {
    local line
    for line in "${@:2}"; do
        [ -z "$line" ] || printf '%s%s\n' "$1" "$line"
    done
}

print_preparation() {
    printf 'cd %q || exit 1\n' "$PWD"
    print_lines '' ${setup[@]+"${setup[@]}"} 'export OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1'
}

# print_launch HOSTFILE: the argument is already quoted, and may be empty.
print_launch() {
    printf %s "${launcher:-mpirun}${ranks:+ -n $ranks}${1:+ -hostfile $1}"
    printf ' %q' "$program" "${words[@]}"
}

# print_supervision HOSTFILE RESTARTS REQUEUE_COMMAND. Without a checkpoint there is nothing to
# stop for.
print_supervision() {
    if [[ " ${words[*]}" != *' --checkpoint'* ]]; then
        printf '%s\n' "$(print_launch "$1")"
        return
    fi
    cat <<END
$(print_launch "$1") &
launcher=\$!

# The signal is repeated because a launcher that is still starting may lose it.
while kill -0 "\$launcher" 2>/dev/null; do
    if ((SECONDS >= stop_at + $((warning * 3 / 4 + 1)))); then
        echo "mmd_dist-submit: the job did not stop in time; it goes back to its last save" >&2
        overdue=true
        kill -TERM "\$launcher"
        break
    fi
    ((SECONDS < stop_at)) || kill -USR1 "\$launcher" 2>/dev/null
    sleep 1
done
wait "\$launcher"
status=\$?

# 75 is a stop at a checkpoint. The signal itself ends a rank that has only just started.
if \$overdue || ((SECONDS >= stop_at && status > 128)); then status=75; fi
((status == 75)) || exit "\$status"
restarts=$2
if ((restarts >= $requeues)); then
    echo "mmd_dist-submit: stopped after \$restarts requeues; submit it again to continue" >&2
    exit 75
fi
$3 || exit 75
END
}

# shellcheck disable=SC2016 # the job script expands these
print_slurm_script() {
    print_lines '#SBATCH ' "--job-name=$name" "--ntasks=$ranks" "${nodes:+--nodes=$nodes}" \
        "--time=$time" "${queue:+--partition=$queue}" "${account:+--account=$account}" \
        "--signal=B:USR1@$warning" --requeue --open-mode=append ${directives[@]+"${directives[@]}"}
    print_lines '' 'stop_at=$((1 << 40)) overdue=false' \
        "trap '((stop_at < SECONDS)) || stop_at=\$SECONDS' USR1"
    print_preparation
    print_supervision '' '${SLURM_RESTART_COUNT:-0}' 'scontrol requeue "$SLURM_JOB_ID"'
}

# PBS sends no signal before the limit, so the script watches the clock. It may put several chunks
# on one node unless it is told to scatter them.
# shellcheck disable=SC2016
print_pbs_script() {
    local chunks=${nodes:-$ranks} placement=${nodes:+-l place=scatter} walltime
    [[ ${directives[*]:-} != *place=* ]] || placement=''
    printf -v walltime %02d:%02d:%02d $((limit / 3600)) $((limit / 60 % 60)) $((limit % 60))
    print_lines '#PBS ' "-N $name" '-S /bin/bash' '-j oe' -V \
        "-l select=$chunks:ncpus=$((ranks / chunks)):mpiprocs=$((ranks / chunks))" \
        "$placement" "-l walltime=$walltime" "${queue:+-q $queue}" "${account:+-A $account}" \
        ${directives[@]+"${directives[@]}"}
    print_lines '' "stop_at=$((limit - warning)) overdue=false"' script=$(realpath "$0")'
    print_preparation
    print_supervision '"$PBS_NODEFILE"' '${MMD_DIST_RESTARTS:-0}' \
        'MMD_DIST_RESTARTS=$((restarts + 1)) qsub "$script"'
}

print_mpirun_script() {
    print_preparation
    printf 'exec %s\n' "$(print_launch "${hostfile:+$(printf %q "$hostfile")}")"
}

parse "$@"
choose_scheduler
[ -n "$program" ] || find_program
if [ "$scheduler" != mpirun ]; then
    settle_limits
elif [ -n "$time$nodes$queue$account$name$warning$requeues${directives[*]:-}" ]; then
    refuse "without Slurm or PBS, only --ranks, --hostfile, --setup, --launcher and --program apply"
fi
add_checkpoint
script=$(echo '#!/bin/bash' && "print_${scheduler}_script")

if $dry_run; then
    printf '%s\n' "$script"
elif [ "$scheduler" = mpirun ]; then
    exec bash -c "$script"
else
    submit='qsub'
    [ "$scheduler" = pbs ] || submit='sbatch'
    is_installed $submit || refuse "$submit is not installed here; --dry-run prints the job script"
    printf '%s\n' "$script" | $submit
fi
