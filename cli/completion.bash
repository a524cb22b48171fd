# Completion for ako. It asks the program for its commands and flags, and so never falls behind.
# shellcheck shell=bash

_ako_words() {
    local ako=$1 word=$2 previous=$3 command=() help spec
    help=$("$ako" --help)
    while [[ $help == "Usage: ako "*COMMAND* ]]; do
        if ((${#command[@]} + 1 == COMP_CWORD)); then
            awk '/^  [a-z]/ { print $1 } END { print "--help" }' <<< "$help"
            return
        fi
        command+=("${COMP_WORDS[${#command[@]} + 1]}")
        help=$("$ako" "${command[@]}" --help) || return
    done
    # Bash makes a word of the sign in --device=cpu.
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    case $previous:$word in
    *:-*) grep -oP '^ +(-\w, )?\K--[\w-]+' <<< "$help" ;;
    --device:*) echo cuda cpu ;;
    --dtype:*) echo bf16 fp16 fp32 ;;
    --timing:*) echo lone chained ;;
    "${command[-1]}":*)
        grep -qE '^ +ako .*\bOP\b' <<< "$help" || return
        for spec in "$(dirname "$(realpath "$(type -P "$ako")")")"/../share/ako/specs/*.yaml; do
            basename "$spec" .yaml
        done
        ;;
    esac
}

_ako() {
    local words
    words=$(_ako_words "${1/#\~/$HOME}" "$2" "$3" 2> /dev/null)
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}

# With no match, file names are offered.
complete -o default -F _ako ako
