"""`python -m labelmend`, which is also how torchrun starts it."""

from labelmend.launch import main

main()
