# ArduCopter 4.1.3, the 32-bit navio2 build: emulated, disarmed, under paper-arm64.rules.
# The barometer, at 100 Hz. It reads the timer that woke it; the paper's rules leave out its ioctls.
#
# Learned from 2,245 iterations of ap-i2c-1.
# histogram duration 32us..35us 648 0 0 0 0 0 0 0 1565 0 0 0 0 0 0 0 11 0 0 0 0 0 0 8
# histogram period 9030us..10969us 1 0 1 0 0 0 0 0 0 7 11 1 2195 4 6 12 0 0 0 0 0 0 1 1
ellipsis-template 1
name ap-i2c-1
exe /usr/bin/arducopter
thread ap-i2c-1
arch arm
duration ..153us
period 4.415ms..16.554ms

barometer: read a0=46 a2=8 exit=8
