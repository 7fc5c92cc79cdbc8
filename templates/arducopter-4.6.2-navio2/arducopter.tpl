# ArduCopter 4.6.2, the 32-bit navio2 build: one emulated flight, under complete-arm.rules.
# The main loop, at 400 Hz. While it is disarmed and has a fix, it keeps setting the clock.
#
# Learned from 46,796 iterations of arducopter.
# histogram duration 156us..1308us 1 0 0 0 0 4978 31950 5478 566 904 1132 221 3 14 1 1 2 0 0 0 4 80 0 9
# histogram period 1443us..3554us 2 1 0 6 14 55 71 127 156 181 189 201 269 168 40985 171 279 271 244 240 172 78 11 3
ellipsis-template 2
name arducopter
exe /usr/bin/arducopter
thread arducopter
arch arm
duration ..2.062ms
period 621us..5.431ms

start -> _llseek-pwm0-duty_cycle _llseek-rgb_led0-brightness
_llseek-pwm0-duty_cycle:     _llseek file=/sys/class/pwm/pwmchip0/pwm0/duty_cycle a1=0 a2=0
write-pwm0-duty_cycle:       write file=/sys/class/pwm/pwmchip0/pwm0/duty_cycle a2=6..7 exit=6..7
_llseek-pwm1-duty_cycle:     _llseek file=/sys/class/pwm/pwmchip0/pwm1/duty_cycle a1=0 a2=0
write-pwm1-duty_cycle:       write file=/sys/class/pwm/pwmchip0/pwm1/duty_cycle a2=6..7 exit=6..7
_llseek-pwm2-duty_cycle:     _llseek file=/sys/class/pwm/pwmchip0/pwm2/duty_cycle a1=0 a2=0
write-pwm2-duty_cycle:       write file=/sys/class/pwm/pwmchip0/pwm2/duty_cycle a2=6..7 exit=6..7
_llseek-pwm3-duty_cycle:     _llseek file=/sys/class/pwm/pwmchip0/pwm3/duty_cycle a1=0 a2=0
write-pwm3-duty_cycle:       write file=/sys/class/pwm/pwmchip0/pwm3/duty_cycle a2=6..7 exit=6..7
    -> _llseek-pwm4-duty_cycle end
_llseek-pwm4-duty_cycle:     _llseek file=/sys/class/pwm/pwmchip0/pwm4/duty_cycle a1=0 a2=0
write-pwm4-duty_cycle:       write file=/sys/class/pwm/pwmchip0/pwm4/duty_cycle a2=1 exit=1
_llseek-pwm5-duty_cycle:     _llseek file=/sys/class/pwm/pwmchip0/pwm5/duty_cycle a1=0 a2=0
write-pwm5-duty_cycle:       write file=/sys/class/pwm/pwmchip0/pwm5/duty_cycle a2=1 exit=1
_llseek-pwm6-duty_cycle:     _llseek file=/sys/class/pwm/pwmchip0/pwm6/duty_cycle a1=0 a2=0
write-pwm6-duty_cycle:       write file=/sys/class/pwm/pwmchip0/pwm6/duty_cycle a2=1 exit=1
_llseek-pwm7-duty_cycle:     _llseek file=/sys/class/pwm/pwmchip0/pwm7/duty_cycle a1=0 a2=0
write-pwm7-duty_cycle:       write file=/sys/class/pwm/pwmchip0/pwm7/duty_cycle a2=1 exit=1
_llseek-pwm8-duty_cycle:     _llseek file=/sys/class/pwm/pwmchip0/pwm8/duty_cycle a1=0 a2=0
write-pwm8-duty_cycle:       write file=/sys/class/pwm/pwmchip0/pwm8/duty_cycle a2=1 exit=1
_llseek-pwm9-duty_cycle:     _llseek file=/sys/class/pwm/pwmchip0/pwm9/duty_cycle a1=0 a2=0
write-pwm9-duty_cycle:       write file=/sys/class/pwm/pwmchip0/pwm9/duty_cycle a2=1 exit=1
_llseek-pwm10-duty_cycle:    _llseek file=/sys/class/pwm/pwmchip0/pwm10/duty_cycle a1=0 a2=0
write-pwm10-duty_cycle:      write file=/sys/class/pwm/pwmchip0/pwm10/duty_cycle a2=1 exit=1
_llseek-pwm11-duty_cycle:    _llseek file=/sys/class/pwm/pwmchip0/pwm11/duty_cycle a1=0 a2=0
write-pwm11-duty_cycle:      write file=/sys/class/pwm/pwmchip0/pwm11/duty_cycle a2=1 exit=1
_llseek-pwm12-duty_cycle:    _llseek file=/sys/class/pwm/pwmchip0/pwm12/duty_cycle a1=0 a2=0
write-pwm12-duty_cycle:      write file=/sys/class/pwm/pwmchip0/pwm12/duty_cycle a2=1 exit=1
_llseek-pwm13-duty_cycle:    _llseek file=/sys/class/pwm/pwmchip0/pwm13/duty_cycle a1=0 a2=0
write-pwm13-duty_cycle:      write file=/sys/class/pwm/pwmchip0/pwm13/duty_cycle a2=1 exit=1
    -> end clock_settime64 pread64-adc-ch2 pread64-adc-ch0 _llseek-rgb_led0-brightness
    -> openat-failed
clock_settime64:             clock_settime64 full  # in 1,461
    -> end pread64-adc-ch2 _llseek-rgb_led0-brightness pread64-adc-ch0 openat-failed
pread64-adc-ch2:             pread64 file=/sys/kernel/rcio/adc/ch2 a2=11 exit=1..11  # in 1,169
pread64-adc-ch3:             pread64 file=/sys/kernel/rcio/adc/ch3 a2=11 exit=1..11  # in 1,169
    -> end openat-pwm0-enable _llseek-rgb_led0-brightness pread64-adc-ch0 openat-failed
    -> clock_settime64
pread64-adc-ch0:             pread64 file=/sys/kernel/rcio/adc/ch0 a2=11 exit=1..11  # in 509
    -> pread64-adc-ch1 end _llseek-rgb_led0-brightness openat-failed clock_settime64
    -> pread64-adc-ch2
pread64-adc-ch1:             pread64 file=/sys/kernel/rcio/adc/ch1 a2=11 exit=1..11  # in 468
    -> end clock_settime64 pread64-adc-ch2 _llseek-rgb_led0-brightness openat-failed
_llseek-rgb_led0-brightness: _llseek file=/sys/class/leds/rgb_led0/brightness a1=0 a2=0  # in 190
write-rgb_led0-brightness:   write file=/sys/class/leds/rgb_led0/brightness a2=1..8 exit=1..8  # in 190
_llseek-rgb_led2-brightness: _llseek file=/sys/class/leds/rgb_led2/brightness a1=0 a2=0  # in 190
write-rgb_led2-brightness:   write file=/sys/class/leds/rgb_led2/brightness a2=1..8 exit=1..8  # in 190
_llseek-rgb_led1-brightness: _llseek file=/sys/class/leds/rgb_led1/brightness a1=0 a2=0  # in 190
write-rgb_led1-brightness:   write file=/sys/class/leds/rgb_led1/brightness a2=1..8 exit=1..8  # in 190
    -> end _llseek-pwm0-duty_cycle pread64-adc-ch2 pread64-adc-ch0 openat-failed clock_settime64
openat-pwm0-enable:          openat file=/sys/class/pwm/pwmchip0/pwm0/enable a0=0xffffff9c a2=524289 exit=0..0x7fffffff  # in 116
_llseek-pwm0-enable:         _llseek file=/sys/class/pwm/pwmchip0/pwm0/enable a1=0 a2=0  # in 116
write-pwm0-enable:           write file=/sys/class/pwm/pwmchip0/pwm0/enable a2=1 exit=1  # in 116
close-pwm0-enable:           close file=/sys/class/pwm/pwmchip0/pwm0/enable exit=0  # in 116
openat-pwm1-enable:          openat file=/sys/class/pwm/pwmchip0/pwm1/enable a0=0xffffff9c a2=524289  # in 116
_llseek-pwm1-enable:         _llseek file=/sys/class/pwm/pwmchip0/pwm1/enable a1=0 a2=0  # in 116
write-pwm1-enable:           write file=/sys/class/pwm/pwmchip0/pwm1/enable a2=1 exit=1  # in 116
close-pwm1-enable:           close file=/sys/class/pwm/pwmchip0/pwm1/enable exit=0  # in 116
openat-pwm2-enable:          openat file=/sys/class/pwm/pwmchip0/pwm2/enable a0=0xffffff9c a2=524289  # in 116
_llseek-pwm2-enable:         _llseek file=/sys/class/pwm/pwmchip0/pwm2/enable a1=0 a2=0  # in 116
write-pwm2-enable:           write file=/sys/class/pwm/pwmchip0/pwm2/enable a2=1 exit=1  # in 116
close-pwm2-enable:           close file=/sys/class/pwm/pwmchip0/pwm2/enable exit=0  # in 116
openat-pwm3-enable:          openat file=/sys/class/pwm/pwmchip0/pwm3/enable a0=0xffffff9c a2=524289  # in 116
_llseek-pwm3-enable:         _llseek file=/sys/class/pwm/pwmchip0/pwm3/enable a1=0 a2=0  # in 116
write-pwm3-enable:           write file=/sys/class/pwm/pwmchip0/pwm3/enable a2=1 exit=1  # in 116
close-pwm3-enable:           close file=/sys/class/pwm/pwmchip0/pwm3/enable exit=0  # in 116
openat-pwm4-enable:          openat file=/sys/class/pwm/pwmchip0/pwm4/enable a0=0xffffff9c a2=524289  # in 116
_llseek-pwm4-enable:         _llseek file=/sys/class/pwm/pwmchip0/pwm4/enable a1=0 a2=0  # in 116
write-pwm4-enable:           write file=/sys/class/pwm/pwmchip0/pwm4/enable a2=1 exit=1  # in 116
close-pwm4-enable:           close file=/sys/class/pwm/pwmchip0/pwm4/enable exit=0  # in 116
openat-pwm5-enable:          openat file=/sys/class/pwm/pwmchip0/pwm5/enable a0=0xffffff9c a2=524289  # in 116
_llseek-pwm5-enable:         _llseek file=/sys/class/pwm/pwmchip0/pwm5/enable a1=0 a2=0  # in 116
write-pwm5-enable:           write file=/sys/class/pwm/pwmchip0/pwm5/enable a2=1 exit=1  # in 116
close-pwm5-enable:           close file=/sys/class/pwm/pwmchip0/pwm5/enable exit=0  # in 116
openat-pwm6-enable:          openat file=/sys/class/pwm/pwmchip0/pwm6/enable a0=0xffffff9c a2=524289  # in 116
_llseek-pwm6-enable:         _llseek file=/sys/class/pwm/pwmchip0/pwm6/enable a1=0 a2=0  # in 116
write-pwm6-enable:           write file=/sys/class/pwm/pwmchip0/pwm6/enable a2=1 exit=1  # in 116
close-pwm6-enable:           close file=/sys/class/pwm/pwmchip0/pwm6/enable exit=0  # in 116
openat-pwm7-enable:          openat file=/sys/class/pwm/pwmchip0/pwm7/enable a0=0xffffff9c a2=524289  # in 116
_llseek-pwm7-enable:         _llseek file=/sys/class/pwm/pwmchip0/pwm7/enable a1=0 a2=0  # in 116
write-pwm7-enable:           write file=/sys/class/pwm/pwmchip0/pwm7/enable a2=1 exit=1  # in 116
close-pwm7-enable:           close file=/sys/class/pwm/pwmchip0/pwm7/enable exit=0  # in 116
openat-pwm8-enable:          openat file=/sys/class/pwm/pwmchip0/pwm8/enable a0=0xffffff9c a2=524289  # in 116
_llseek-pwm8-enable:         _llseek file=/sys/class/pwm/pwmchip0/pwm8/enable a1=0 a2=0  # in 116
write-pwm8-enable:           write file=/sys/class/pwm/pwmchip0/pwm8/enable a2=1 exit=1  # in 116
close-pwm8-enable:           close file=/sys/class/pwm/pwmchip0/pwm8/enable exit=0  # in 116
openat-pwm9-enable:          openat file=/sys/class/pwm/pwmchip0/pwm9/enable a0=0xffffff9c a2=524289  # in 116
_llseek-pwm9-enable:         _llseek file=/sys/class/pwm/pwmchip0/pwm9/enable a1=0 a2=0  # in 116
write-pwm9-enable:           write file=/sys/class/pwm/pwmchip0/pwm9/enable a2=1 exit=1  # in 116
close-pwm9-enable:           close file=/sys/class/pwm/pwmchip0/pwm9/enable exit=0  # in 116
openat-pwm10-enable:         openat file=/sys/class/pwm/pwmchip0/pwm10/enable a0=0xffffff9c a2=524289  # in 116
_llseek-pwm10-enable:        _llseek file=/sys/class/pwm/pwmchip0/pwm10/enable a1=0 a2=0  # in 116
write-pwm10-enable:          write file=/sys/class/pwm/pwmchip0/pwm10/enable a2=1 exit=1  # in 116
close-pwm10-enable:          close file=/sys/class/pwm/pwmchip0/pwm10/enable exit=0  # in 116
openat-pwm11-enable:         openat file=/sys/class/pwm/pwmchip0/pwm11/enable a0=0xffffff9c a2=524289  # in 116
_llseek-pwm11-enable:        _llseek file=/sys/class/pwm/pwmchip0/pwm11/enable a1=0 a2=0  # in 116
write-pwm11-enable:          write file=/sys/class/pwm/pwmchip0/pwm11/enable a2=1 exit=1  # in 116
close-pwm11-enable:          close file=/sys/class/pwm/pwmchip0/pwm11/enable exit=0  # in 116
openat-pwm12-enable:         openat file=/sys/class/pwm/pwmchip0/pwm12/enable a0=0xffffff9c a2=524289  # in 116
_llseek-pwm12-enable:        _llseek file=/sys/class/pwm/pwmchip0/pwm12/enable a1=0 a2=0  # in 116
write-pwm12-enable:          write file=/sys/class/pwm/pwmchip0/pwm12/enable a2=1 exit=1  # in 116
close-pwm12-enable:          close file=/sys/class/pwm/pwmchip0/pwm12/enable exit=0  # in 116
openat-pwm13-enable:         openat file=/sys/class/pwm/pwmchip0/pwm13/enable a0=0xffffff9c a2=524289  # in 116
_llseek-pwm13-enable:        _llseek file=/sys/class/pwm/pwmchip0/pwm13/enable a1=0 a2=0  # in 116
write-pwm13-enable:          write file=/sys/class/pwm/pwmchip0/pwm13/enable a2=1 exit=1  # in 116
close-pwm13-enable:          close file=/sys/class/pwm/pwmchip0/pwm13/enable exit=0  # in 116
    -> end pread64-adc-ch0 clock_settime64 _llseek-rgb_led0-brightness openat-failed
openat-failed:               openat a0=0xffffff9c a2=0 exit=-2 times=1..3 full  # in 1
    -> openat-failed end clock_settime64 pread64-adc-ch2 pread64-adc-ch0
    -> _llseek-rgb_led0-brightness
