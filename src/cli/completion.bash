# shellcheck shell=bash
# Bash completion for mmd_dist. The build fills in the options.

_mmd_dist_options() {
    cat <<'END'
@COMMANDS@
END
}

_mmd_dist() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local command option values wanted='<none>' operand='<none>' flags='' commands=''
    # Bash splits --option=value into three words.
    if [ "$current" = = ]; then
        current=''
    elif [ "$previous" = = ]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    while read -r command option values; do
        [ "$option" != --help ] || commands+="$command|"
        [ "$command" = "${COMP_WORDS[1]}" ] || continue
        [ "$option" != "$previous" ] || wanted=$values
        if [ "$option" = operand ]; then operand=$values; else flags+="$option|"; fi
    done < <(_mmd_dist_options)

    if [ "$COMP_CWORD" -eq 1 ]; then
        wanted="$commands--help|--version"
    elif [ "$wanted" = '<none>' ]; then
        wanted=$flags
        [[ $operand == '<none>' || $current == -* ]] || wanted=$operand
    fi
    COMPREPLY=()
    case $wanted in
    '<file>') compopt -o default 2>/dev/null ;;
    '<text>') ;;
    *) mapfile -t COMPREPLY < <(compgen -W "${wanted//|/ }" -- "$current") ;;
    esac
}

complete -F _mmd_dist mmd_dist
