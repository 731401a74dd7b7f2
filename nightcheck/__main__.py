from nightcheck.cli import main

raise SystemExit(main())
