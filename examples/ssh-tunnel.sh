#!/bin/sh
# Keeps the open chat's socket at ~/.chatpipe/chat.sock on another machine, and mends a dropped link.
#
#     ./ssh-tunnel.sh [SSH_OPTION...] HOST
#
# It needs CHATPIPE_PIPE, as a full address, and a login that asks no questions.

set -u
case "${CHATPIPE_PIPE-}:$#" in
  /*:[1-9]*) ;;
  *) echo "usage: CHATPIPE_PIPE=/full/address $0 [SSH_OPTION...] HOST" >&2; exit 2 ;;
esac

# A connection shared with other sessions would keep the forwarding after this script has gone.
options="-n -o ControlPath=none -o ConnectTimeout=15 -o ServerAliveInterval=15"

# sshd does not replace the socket that an earlier link left behind.
prepare='mkdir -p ~/.chatpipe && cd ~/.chatpipe && chmod 700 . && rm -f chat.sock && pwd'

while :; do
  if folder=$(ssh $options "$@" "$prepare"); then
    # The remote shell's start-up files may have printed lines of their own.
    folder=$(printf '%s\n' "$folder" | tail -n 1)
    ssh $options -N -o ExitOnForwardFailure=yes -R "$folder/chat.sock:$CHATPIPE_PIPE" "$@"
  fi
  echo "the link is down; trying again" >&2
  sleep 2
done
