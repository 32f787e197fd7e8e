#!/bin/bash
# Each shell that gets a string expands it once more.
sh -c "mosquitto_sub -t '$SYS/x'" # ! shell-expansion
sh -c 'mosquitto_sub -t "$SYS/x"' # ! shell-expansion
sh -c "mosquitto_sub -t '\$SYS/x'"
sh -c 'share=g; mosquitto_sub -t "$share/x"'
eval mosquitto_sub -t '$SYS/x' # ! shell-expansion
eval mosquitto_sub -t "'\$SYS/x'"
eval mosquitto_sub -t '#' # ! shell-expansion
sh -c "sh -c \"mosquitto_sub -t '\$SYS/x'\"" # ! shell-expansion
sh -c "sh -c \"mosquitto_sub -t '\\\$SYS/x'\""

# Where a string can be.
docker exec broker sudo -u mqtt bash -lc 'mosquitto_sub -t a#' # ! invalid-filter
docker run --entrypoint sh image -c 'mosquitto_sub -t a#' # ! invalid-filter
docker exec sh mosquitto_sub -t a# # ! invalid-filter
ssh -p 22 -i key pi@host 'mosquitto_sub -t a#' # ! invalid-filter
ssh host mosquitto_sub -t '$SYS/x' # ! shell-expansion
su -s /bin/sh mqtt -c 'mosquitto_sub -t a#' # ! invalid-filter
flock /run/lock mosquitto_sub -c -i me -t a# # ! invalid-filter
watch -n 5 'mosquitto_sub -t a# | head' # ! invalid-filter
watch -x mosquitto_sub -t '$SYS/x'
trap 'mosquitto_pub -t a/+ -n' EXIT # ! invalid-topic
mq sub a --on-ready 'mq pub a/+ x' # ! invalid-topic
sh -c 'mosquitto_pub -t "$1" -n' name a/+ # ! invalid-topic
bash other.sh -c 'mosquitto_sub -t a#'
echo 'mosquitto_sub -t a#'
bash -c "
  echo \"first\"
  mosquitto_sub -t a# # ! invalid-filter
"
ssh host sudo bash -s <<END
mosquitto_sub -t '$SYS/x' # ! shell-expansion
mosquitto_sub -t '\$SYS/x'
END
sh <<'END'
mosquitto_sub -t '$SYS/x'
mosquitto_sub -t $SYS/x # ! shell-expansion
END
sh <<<'mosquitto_sub -t a#' # ! invalid-filter

# A new shell has only what is exported, and one on another machine has nothing.
HIDDEN='a#'
export SHOWN='a#'
sh -c 'mq sub "$HIDDEN"'
sh -c 'mq sub "$SHOWN"' # ! invalid-filter
ssh host 'mq sub "$SHOWN"'
GIVEN='a#' sh -c 'mq sub "$GIVEN"' # ! invalid-filter
eval 'mq sub "$HIDDEN"' # ! invalid-filter
eval "$(settings)"
mq sub "$HIDDEN"

run() { eval "mosquitto_pub -h broker $*"; }
run -t a/+ -n # ! invalid-topic
# mq-lint disable=invalid-filter
sh -c '
  mq sub a#'
