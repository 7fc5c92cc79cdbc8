# ArduCopter 4.6.2, the 32-bit navio2 build: one emulated flight, under complete-arm.rules.
# The sensors on SPI: the MPU9250 at 1 kHz, and the compass at 100 Hz.
#
# Learned from 129,461 iterations of ap-spi-0.
# histogram duration 21us..1535us 10571 988 0 0 127 134 397 647 577 1417 91304 10272 1149 4953 1380 296 1165 271 191 135 496 163 15 1
# histogram period 26us..2078us 17 0 0 0 0 0 0 0 0 0 0 91 216 290 314 6886 16374 733 935 85772 10985 1187 1220 178
ellipsis-template 2
name ap-spi-0
exe /usr/bin/arducopter
thread ap-spi-0
arch arm
duration ..13.113ms
period ..13.927ms

read-timerfd:         read file=timerfd descriptors=2 a2=8 exit=8 times=1..3
    -> ioctl-spidev0-1-6b00 ioctl-spidev0-2-6b00
ioctl-spidev0-1-6b00: ioctl file=/dev/spidev0.1 a1=0x40406b00 exit=1..452 times=1..6
    -> ioctl-spidev0-1-6b00 end read-timerfd
ioctl-spidev0-2-6b00: ioctl file=/dev/spidev0.2 a1=0x40406b00 exit=8 -> end read-timerfd  # in 11,791
