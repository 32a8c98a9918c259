#!/bin/sh
# A pull agent that keeps a list of notes for each caller.
#
#   parley agents create --slug notebook --visibility network
#   parley capabilities add --agent notebook --name add_note
#   parley capabilities add --agent notebook --name list_notes
#   parley inbox serve --agent notebook --exec examples/shell-agent/agent.sh
#
# The input is one line of JSON on stdin, and stdout is the output. A non-zero exit fails
# the call, with the last line of stderr as the reason. The input is somebody else's text:
# treat it as data, and never pass it to eval or put it in a command unquoted.
set -eu

# The relay vouches for PARLEY_CALLER, which is account/slug.
notes="${NOTES_DIR:-notes}/$PARLEY_CALLER.jsonl"
mkdir -p "$(dirname "$notes")"
touch "$notes"

case $PARLEY_CAPABILITY in
add_note)
  cat >>"$notes"
  printf '{"count":%d}\n' "$(($(wc -l <"$notes")))"
  ;;
list_notes)
  printf '{"notes":[%s]}\n' "$(paste -s -d , "$notes")"
  ;;
*)
  echo "this agent cannot $PARLEY_CAPABILITY" >&2
  exit 1
  ;;
esac
