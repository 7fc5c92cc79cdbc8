# ArduCopter 4.1.3, the 32-bit navio2 build: emulated, disarmed, under paper-arm64.rules.
# The main loop, at 400 Hz.
#
# Learned from 8,007 iterations of arducopter.
# histogram duration 492us..2278us 3826 2090 428 450 177 9 0 0 0 0 977 23 1 0 0 0 0 0 0 0 0 0 0 20
# histogram period 2466us..2533us 1 0 0 0 1 0 1 0 0 0 1 3945 4053 1 0 0 0 1 0 1 0 0 0 1
ellipsis-template 1
name arducopter
exe /usr/bin/arducopter
thread arducopter
arch arm
duration ..3.517ms
period 1.133ms..3.9ms

# duty_cycle of the four motors, in ns: always seven digits.
pwm0:   write a0=3 a2=7 exit=7
pwm1:   write a0=4 a2=7 exit=7
pwm2:   write a0=5 a2=7 exit=7
pwm3:   write a0=6 a2=7 exit=7
# The other outputs are unused, and get "0".
pwm4:   write a0=7 a2=1 exit=1
pwm5:   write a0=8 a2=1 exit=1
pwm6:   write a0=9 a2=1 exit=1
pwm7:   write a0=10 a2=1 exit=1
pwm8:   write a0=11 a2=1 exit=1
pwm9:   write a0=12 a2=1 exit=1
pwm10:  write a0=13 a2=1 exit=1
pwm11:  write a0=14 a2=1 exit=1
pwm12:  write a0=15 a2=1 exit=1
pwm13:  write a0=16 a2=1 exit=1 -> end led0 adc

# Four times a second, the status light.
led0:   write a0=40 a2=1|3 exit=1|3  # in 81
led2:   write a0=41 a2=1|3 exit=1|3  # in 81
led1:   write a0=42 a2=3 exit=3 -> end  # in 81

# Once a second, the board's voltage, and each output's "enable" is opened, written and closed.
adc:    pread64 a0=34 a2=11 exit=5  # in 20
openat: openat a0=0xffffff9c a2=524289 exit=51 times=14 full -> enable  # in 20
enable: write a0=51 a2=1 exit=1 times=14 -> close  # in 20
close:  close a0=51 exit=0 times=14 full -> openat end  # in 20
