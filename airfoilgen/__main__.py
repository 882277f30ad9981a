import sys

from airfoilgen.cli import main

sys.exit(main())
