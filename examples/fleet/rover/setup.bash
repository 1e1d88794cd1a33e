# `current/run` sources this on the board, before the service, the planner and the tests.
if [ -e /opt/ros/humble/setup.bash ]; then . /opt/ros/humble/setup.bash; fi
# Passwords and tokens stay on the board, in a file that is not part of the release.
if [ -e ~/.rover-secrets ]; then . ~/.rover-secrets; fi
export ROVER_NAME=rover@$HOSTNAME
