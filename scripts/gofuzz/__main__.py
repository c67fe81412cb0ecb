"""Lets Python run this folder."""
import sys

from campaign import main

sys.exit(main())
