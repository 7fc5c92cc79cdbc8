# ArduCopter 4.1.3, the 32-bit navio2 build: emulated, disarmed, under paper-arm64.rules.
# The sensors on SPI. It reads the timer that woke it; the paper's rules leave out its ioctls.
#
# Learned from 22,672 iterations of ap-spi-0.
# histogram duration 29us..109us 31 2204 849 211 297 6 135 2262 128 7903 1982 2255 89 2320 381 575 940 63 2 6 10 0 1 20
# histogram period 53us..10001us 15 82 42 2068 671 17 35 22 27 59 675 4431 2665 5481 2985 2198 993 4 29 0 1 0 0 152
ellipsis-template 1
name ap-spi-0
exe /usr/bin/arducopter
thread ap-spi-0
arch arm
duration ..264us
period ..15.102ms

start -> imu compass
imu:     read a0=50 a2=8 exit=8 -> end
compass: read a0=48 a2=8 exit=8  # in 2,227
