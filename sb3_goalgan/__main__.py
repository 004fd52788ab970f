from sb3_goalgan.experiments.cli import main

if __name__ == "__main__":
    main()
