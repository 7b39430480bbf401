import pytest

from discourse_hf.training.arguments import MultitaskArguments
from discourse_hf.training.recipe_file import read_recipe

from ..processes import ROOT

RECIPE = """tasks:
  - corpus: news_discourse
  - {corpus: gum_rst, weight: 0.5, data_dir: gum}
training:
  learning_rate: 1e-5
"""
SHIPPED = sorted(recipe for folder in ("examples", "benchmarks") for recipe in ROOT.glob(f"{folder}/recipes/*.yaml"))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "mine.yaml").write_text(RECIPE)
    return tmp_path / "mine.yaml"


@pytest.mark.parametrize("recipe", SHIPPED, ids=lambda path: path.stem)
def test_the_shipped_recipes_are_valid(recipe):
    assert MultitaskArguments(**{**read_recipe(recipe).training, "bf16": False}).output_dir.endswith(recipe.stem)


def test_numbers_and_paths(path):
    recipe = read_recipe(path)
    assert recipe.training["learning_rate"] == 1e-5
    assert recipe.tasks[1].data_dir == str(path.parent / "gum")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_recipe_saved_on_windows(path, encoding):
    expected = read_recipe(path)
    path.write_bytes(f"# café\n{RECIPE}".replace("\n", "\r\n").encode(encoding))
    assert read_recipe(path) == expected


def test_overrides(path):
    words = (
        "--seed=3 --do-predict --output_dir 2024 --eval_strategy no --pooling end --model.augmentations lead,headline"
    )
    recipe = read_recipe(path, [*words.split(), "--tasks.gum_rst.weight", "0", "--low_rank.rank", "4"])
    assert recipe.training == {
        "seed": 3,
        "do_predict": True,
        "output_dir": "2024",
        "eval_strategy": "no",
        "learning_rate": 1e-5,
    }
    assert recipe.model == {"pooling": "end", "augmentations": ["lead", "headline"]}
    assert ([task.name for task in recipe.tasks], recipe.low_rank.rank) == (["news_discourse"], 4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("training:", "trainig:", "Did you mean 'training'"),
        ("learning_rate", "learnig_rate", "Did you mean 'learning_rate'"),
        ("1e-5", "fast", "learning_rate in training is 'fast'; it must be a number"),
        ("weight", "wieght", "task 2 key 'wieght'. Did you mean 'weight'"),
        ("0.5", "-1", "weight of task 'gum_rst' is -1"),
        ("0.5", ".nan", "weight of task 'gum_rst' is nan"),
        ("gum_rst", "gum_rts", "Did you mean 'gum_rst'"),
        ("gum_rst", "news_discourse", "two tasks share a name"),
        ("training:", "model: {context: windows}\ntraining:", "Did you mean 'window'"),
        ("training:", "tasks: []\ntraining:", "line 4: the key 'tasks' stands twice"),
        ("  learning", "\tlearning", "line 5: not valid YAML"),
    ],
)
def test_mistakes(path, old, new, message):
    path.write_text(RECIPE.replace(old, new))
    with pytest.raises(ValueError, match=f"mine.yaml.*{message}"):
        read_recipe(path)
