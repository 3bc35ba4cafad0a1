"""`python -m labelmend`, which is also how torchrun starts it."""

from labelmend.cli import main

main()
