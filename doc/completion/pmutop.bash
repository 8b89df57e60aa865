# shellcheck shell=bash
# Completion for bash. Commands, options and events come from the program itself.

_pmutop_commands() {
    echo top
    "$1" --help | awk 'others && NF {print $1} /^Other commands/ {others = 1}'
}

_pmutop_names() {
    "$1" list --format json hardware software cache pmu preset native tracepoint 2>/dev/null |
        sed -n 's/^ *"name": "\(.*\)",$/\1/p'
}

_pmutop_sort_keys() {
    printf '%s\n' comm pid tid cpu dso symbol srcfile srcline time parallelism pool service container pod cgroup host wait site waiter waker waker_tid type typeoff data symbol_daddr dso_daddr daddr dcacheline mem branch mispredict {symbol,dso,srcline,addr}_{from,to}
}

_pmutop_values() {
    local program=$1 command=$2 option=$3
    case $command:$option in
    *:-e | *:--event) _pmutop_names "$program" && echo mem ;;
    *:-M | *:--metrics) "$program" list metric | awk '/^  [a-z]/ {print $1; print $2}' | sort -u - <(printf '%s\n' ipc cpi mips) ;;
    list:list) printf '%s\n' hardware software cache pmu preset native tracepoint metric --available ;;
    annotate:-s | record:-s) return 1 ;;
    script:-F | script:--fields) printf '%s\n' comm pid tid cpu time period event trace addr weight ip sym symoff dso dsoff srcline brstack ;;
    report:-g | report:--call-graph | replay:-g | replay:--call-graph) printf '%s\n' graph fractal flat folded none caller callee ;;
    *:-s | *:--sort) _pmutop_sort_keys ;;
    *:--fields | report:-F) printf '%s\n' overhead overhead_children sample period && _pmutop_sort_keys ;;
    *:--since | *:--until) printf '%s\n' now today yesterday -1h ;;
    daemon:--call-graph) printf '%s\n' fp dwarf ;;
    *:--call-graph) printf '%s\n' fp dwarf lbr ;;
    top:--format | report:--format | replay:--format) printf '%s\n' text json csv folded svg html pprof pmutop llvm ;;
    stat:--format) printf '%s\n' text json csv html ;;
    diff:--format) printf '%s\n' text json csv svg html ;;
    calls:--format) printf '%s\n' text json csv ;;
    roofline:--format) printf '%s\n' text json svg html ;;
    *:--format) printf '%s\n' text json ;;
    top:-j | record:-j | *:--branch-filter) printf '%s\n' cond call any_call ind_call any_ret ind_jmp u k ;;
    *:--percentage) printf '%s\n' relative absolute ;;
    diff:-c | diff:--compute) echo ratio ;;
    *:-u | *:--uid) compgen -u ;;
    *:-p | top:--pid | stat:--pid | record:--pid | calls:--pid | daemon:--pid) ps -e -o pid= -o comm= | tr -s ' ' '\n' ;;
    *) return 1 ;;
    esac
}

_pmutop() {
    # Event names have colons, at which bash breaks words, so the line is split here.
    local line=${COMP_LINE:0:COMP_POINT} words choices command=top
    read -ra words <<<"$line"
    [[ $line == *[[:space:]] ]] && words+=('')
    local program=${words[0]} word=${words[-1]} previous=${words[-2]}
    [[ ${#words[@]} -gt 2 && ${words[1]} != -* ]] && command=${words[1]}

    if [[ $previous == -- ]]; then
        choices=$(compgen -c -- "$word")
    elif [[ " ${words[*]::${#words[@]}-1} " == *" -- "* ]]; then
        return
    elif choices=$(_pmutop_values "$program" "$command" "$previous"); then
        :
    elif [[ $word == -* ]]; then
        choices=$("$program" "$command" --help | cut -c1-32 | grep -oE -- '^ +(-., )?--[a-z_-]+' |
            grep -oE -- '--.*')
    elif [[ ${#words[@]} -eq 2 ]]; then
        choices=$(_pmutop_commands "$program")
    fi

    local listed='' choice
    [[ $word == *,* ]] && listed=${word%,*},
    local kept=${word%"${word##*:}"}
    COMPREPLY=()
    while read -r choice; do
        choice=$listed$choice
        [[ $choice != "$listed" && $choice == "$word"* ]] && COMPREPLY+=("${choice#"$kept"}")
    done <<<"$choices"
}

complete -o default -F _pmutop pmutop
