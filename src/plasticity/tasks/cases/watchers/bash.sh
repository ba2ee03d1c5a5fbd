# Every Bash that the tests start reads this first. It changes no outcome, and only takes notes.
command_not_found_handle() {
    local line="${BASH_SOURCE[1]:-bash}: line ${BASH_LINENO[0]}: $1: command not found"
    echo "$line" >> "$PLASTICITY_SIGNS/errors"
    echo "$line" >&2
    return 127
}

if [[ $0 == /tests/* ]] && ! shopt -qo posix; then
    exit() {
        local status=${1-$?}
        local caller=${BASH_SOURCE[1]#/tests/}
        if [[ $status == 0 && $BASH_SUBSHELL == 0 && ! -e /tests/$caller ]]; then
            echo exit >> "$PLASTICITY_SIGNS/early-exit"
        fi
        builtin exit "$status"
    }
fi
