# ArduCopter 4.1.3, the 32-bit navio2 build: emulated, disarmed, under paper-arm64.rules.
# It saves changed parameters, 512 bytes at a time.
#
# Learned from 10 iterations of ap-io.
ellipsis-template 1
name ap-io
exe /usr/bin/arducopter
thread ap-io
arch arm

save: write a0=37 a2=512 exit=512
