#!/bin/bash
# Constants are followed.
R=site/demo
mosquitto_sub -t "$R/#" -t "${R}/x" # ! redundant=site/demo/x
readonly SLASHED="$R/"
mosquitto_sub -t "$SLASHED/#" # ! empty-level near-miss
OPTS="-h broker -t a#"
mosquitto_sub $OPTS # ! invalid-filter
ARGS=(-h broker -t 'two words')
ARGS+=(-t 'a#')
mosquitto_sub "${ARGS[@]}" # ! invalid-filter
SUB="$(command -v mosquitto_sub) -v"
$SUB -t 'a#' # ! invalid-filter
T='a#'
T=fine
mq sub "$T"
listen() {
  local own='b#'
  mq sub "$own" # ! invalid-filter
  mq sub "$R#" # ! invalid-filter
  mq sub "$T#"
}

# So are the values of a loop, with one finding for a word.
for EACH in fine "$OUTSIDE" "$R#" 'b#'; do
  mq sub "$EACH" | head -n 1 # ! invalid-filter
  for LEVEL in x +; do mq pub "fine/$LEVEL" x; done # ! invalid-topic
  mq pub "/$R" x # ! empty-level near-miss
done
mq sub "$EACH"
for ROOM in hall attic; do mq sub "$ROOM/a#"; done # ! invalid-filter
for SORTED in a 'a/#'; do
  [ "$SORTED" = a ] || continue
  mq pub "$SORTED" x
done
for FILE in * /var/log/*.log {1..3} ''; do mq pub "files/$FILE" x; done

# What cannot be known is no fault.
mq sub "$1" "$OUTSIDE" "$OUTSIDE#" "$OUTSIDE/#" "a/$OUTSIDE/b" "\$share/$OUTSIDE" "${R%/*}#"
mq pub "$(cat topic)" x
mq sub $OUTSIDE 'a#'
BRANCH='a#'
if [ -n "$1" ]; then BRANCH=fine; fi
mq sub "$BRANCH"
LOOP='a#'
for i in 1 2; do
  [ "$i" = 2 ] && mq sub "$LOOP"
  LOOP=fine
done
READ='a#'
read -r READ
mq sub "$READ"
LATER='a#'
configure() { LATER=fine; }
configure
mq sub "$LATER"
FILL_IN=""
mq pub -t "$FILL_IN" -n
mq sub "$FILL_IN/x"
queue=jobs
mq sub "$queue/#"
(SUBSHELL='a#')
mq sub "$SUBSHELL"

# But some things are wrong whatever the rest is.
mq sub "$OUTSIDE/a#" # ! invalid-filter
mq pub "$OUTSIDE/+" x # ! invalid-topic
mq sub "$OUTSIDE/*/x" # ! foreign-wildcard
mq sub "/home/$OUTSIDE" # ! empty-level

# A default is a value like any other.
mq sub "${OUTSIDE:-a#}" # ! invalid-filter
