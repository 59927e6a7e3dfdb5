from seqkit.cli.app import main

main()
