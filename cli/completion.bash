# Completion for conform. _conform_options, which comes first, has the options of each command;
# one that takes a value is followed by "=" and the name of that value.
# shellcheck disable=SC2154

_conform_values() {
    case $1 in
    --only | --skip) "${COMP_WORDS[0]}" cases | cut -d' ' -f1 ;;
    --require | --profile) "${COMP_WORDS[0]}" cases --profiles | cut -d' ' -f1 ;;
    *) [[ $2 != *'|'* ]] || echo "${2//|/ }" ;;
    esac
}

_conform() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} choices='' name option options
    local -a names=("${!_conform_options[@]}")
    local pair="${COMP_WORDS[1]} ${COMP_WORDS[2]:-}"

    if ((COMP_CWORD == 1)); then
        choices="${names[*]%% *} --help --version"
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]]; then
        [[ $previous != -- ]] || choices=$(compgen -c -- "$current")
    else
        read -ra options <<<"${_conform_options[$pair]:-${_conform_options[${COMP_WORDS[1]}]:-}}"
        for option in "${options[@]}"; do
            [[ $current != -* ]] || choices+=" ${option%%=*}"
            [[ $option != "$previous="* ]] || choices=$(_conform_values "$previous" "${option#*=}")
        done
        for name in "${names[@]}"; do
            [[ $COMP_CWORD != 2 || $name != "$previous "* ]] || choices+=" ${name#* }"
        done
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _conform conform
