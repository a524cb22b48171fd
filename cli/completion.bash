# Completion for ako. It asks the program for its commands and flags, and so never falls behind.
# shellcheck shell=bash

_ako_words() {
    local ako=$1 word=$2 previous=$3
    if ((COMP_CWORD == 1)); then
        "$ako" --help | awk '/^  [a-z]/ { print $1 }'
        echo --help --version
    elif [[ $word == -* ]]; then
        "$ako" "${COMP_WORDS[1]}" --help | grep -oP '^ +(-\w, )?\K--[\w-]+'
    else
        case $previous in
        --device) echo cuda cpu ;;
        --dtype) echo bf16 fp16 fp32 ;;
        --timing) echo lone chained ;;
        *) ((COMP_CWORD == 2)) && _ako_operands "$ako" "${COMP_WORDS[1]}" ;;
        esac
    fi
}

# A command that takes an OP takes a shipped one; others may have commands of their own.
_ako_operands() {
    local help spec
    help=$("$1" "$2" --help)
    if grep -qE "ako $2 .*\bOP\b" <<< "$help"; then
        for spec in "$(dirname "$(realpath "$(type -P "$1")")")"/../share/ako/specs/*.yaml; do
            basename "$spec" .yaml
        done
    else
        grep -oP '^  \K(?!ako )[a-z][a-z-]*(?= )' <<< "$help"
    fi
}

_ako() {
    local words
    words=$(_ako_words "${1/#\~/$HOME}" "$2" "$3" 2> /dev/null)
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}

# With no match, file names are offered.
complete -o default -F _ako ako
