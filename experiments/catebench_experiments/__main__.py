from catebench_experiments.cli.main import main

main()
