"""Write tagged as Parquet, with a dataset card.

python dataset_scripts/tagged.py FOLDER [--data-dir D] [--option KEY=VALUE]
"""

from discourse_hf.cli.main import export_corpus

if __name__ == "__main__":
    export_corpus("tagged")
