# Prints whether a year is a leap year.
if [ $(($1 % 4 == 0)) = 1 ]; then echo yes; else echo no; fi
