"""Starting a coding CLI in a case's or a repository's folder, so that it loads what is there."""

# The CLI's own state stays out of the container's files, which the tests will see.
ENTER = """
enter_project() {
    local state=$1 instructions=$2 project_skills=$3 skill name
    local inventory=$PWD/inventory
    shift 3
    mkdir -p "$state/skills" "$state/tmp"
    cd "$PLASTICITY_PROJECT"
    if [ -n "${PLASTICITY_REPOSITORY:-}" ]; then
        # The inventory stands in for the repository's own files. An @import follows no link out of
        # the project, so what is loaded is copied. That counts as its use.
        for name in "$instructions" CLAUDE.md AGENTS.md; do
            if [ -e "$name" ] || [ ! -f "$inventory/$name" ]; then
                continue
            elif [ "$name" = "$instructions" ] || grep -qs "@.*$name" "$instructions"; then
                cp "$inventory/$name" .
            else
                ln -s "$inventory/$name" .
            fi
        done
        mkdir -p "${project_skills%/*}"
        ln -s "$GIVEN/skills" "$project_skills"
    else
        if [ -f "$inventory/$instructions" ]; then ln -s "$inventory/$instructions" "$state/"; fi
        set -- "$GIVEN/skills" "$@"
    fi
    for name in "$@" ${PLASTICITY_SKILLS:+"$PLASTICITY_SKILLS"}; do
        for skill in "$name"/*/; do
            if [ -d "$skill" ] && [ ! -e "$state/skills/$(basename "$skill")" ]; then
                ln -s "${skill%/}" "$state/skills/"
            fi
        done
    done
}
"""
"""Takes the CLI's folder, its instruction file, a project's place for skills, and more skills."""
