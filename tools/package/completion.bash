# shellcheck shell=bash
# Bash completion for clickroll. The commands and flags come from its own help.

_clickroll_words() {
    local program=$1 command=${COMP_WORDS[1]}
    if [[ $COMP_CWORD == 1 || $3 == help ]]; then
        "$program" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'
        echo --help --version
    fi
    case "$3" in
    --grain) [ "$command" = dump ] && echo minute hour day stored || echo minute hour day ;;
    --granularity) echo minute hour day week month total auto ;;
    --period) echo today yesterday this_week last_week this_month last_month last_7_days ;;
    --compare) echo previous ;;
    --format) [ "$command" = query ] && echo table json csv columns || echo table json ;;
    --source) echo best stream final ;;
    --by) echo account campaign ;;
    --kind) echo final correction ;;
    --date-order) echo dmy mdy ;;
    --decimal-mark) echo , . ;;
    --encoding) echo windows-1252 iso-8859-1 shift_jis gb18030 utf-16le utf-16be ;;
    --scope) echo read ingest finalize admin ;;
    query) echo counts clicks top ;;
    runs) echo list show stage add diff commit withdraw drop move-ad ;;
    esac
    if [[ $2 == -* && $COMP_CWORD -gt 1 ]]; then
        echo --help
        "$program" "$command" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]+' | sort -u
    fi
}

_clickroll() {
    mapfile -t COMPREPLY < <(compgen -W "$(_clickroll_words "${1/#\~/$HOME}" "$2" "$3")" -- "$2")
}

complete -o default -F _clickroll clickroll
