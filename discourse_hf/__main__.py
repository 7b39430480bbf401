"""`python -m discourse_hf`, which is also how `accelerate launch -m discourse_hf` starts a command."""

from .cli.main import main

main()
