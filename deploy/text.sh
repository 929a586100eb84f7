# shellcheck shell=bash
# Messages, lists and templates.

nl=$'\n'
quote="'"

say() {
  printf '%s\n' "$*" >&2
}

die() {
  say "deploy.sh: $*"
  exit 1
}

# matches TEXT REGEX
matches() {
  [[ $1 =~ $2 ]]
}

# has LIST WORD succeeds if the list, of words or of lines, holds the word.
has() {
  [[ " ${1//$nl/ } " == *" $2 "* ]]
}

# cell TABLE KEY COLUMN prints one cell of each row that starts with the key.
# The table is what gcloud prints for --format='value(...)'.
cell() {
  awk -F '\t' -v key="$2" -v column="$3" '$1 == key { print $column }' <<<"$1"
}

# render TEMPLATE NAME=VALUE... prints the template with each ${NAME} filled in.
# $${ stands for ${, as in Terraform, which reads the same templates. The values
# must need no escaping, in JSON or for sed.
render() {
  local template=$1 pair script=''
  shift
  for pair; do
    script+="s|[$]{${pair%%=*}}|${pair#*=}|g;"
  done
  sed "${script}s|[$][$]{|\${|g" "$template"
}
