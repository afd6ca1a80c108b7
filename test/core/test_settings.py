"""Task and recipe files, as people save and mistype them."""

import pytest

from phaseformer_core import InputError
from phaseformer_core.files import shipped
from phaseformer_core.recipe import load_recipe
from phaseformer_core.task import load_task

PUSHT = shipped("task")["pusht"].read_text()


def saved(folder, text, name="pusht.yaml", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


@pytest.mark.parametrize("task", shipped("task"))
def test_every_shipped_recipe_fits_every_shipped_task(task):
    for name in shipped("recipe"):
        assert load_recipe(name, load_task(task)).name == name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings_line_ends_and_exponents_change_nothing(tmp_path, encoding, newline):
    text = PUSHT.replace("0.001", "1e-3").replace("rate: 10", 'rate: "10"').replace("\n", newline)
    (tmp_path / "my tasks").mkdir()
    assert load_task(saved(tmp_path / "my tasks", text, encoding=encoding)) == load_task("pusht")


def test_pasted_no_break_spaces_are_spaces(tmp_path):
    assert load_task(saved(tmp_path, PUSHT.replace(" ", "\xa0"))) == load_task("pusht")


def test_names_may_be_in_any_script(tmp_path):
    task = load_task(saved(tmp_path, PUSHT.replace("block", "積み木"), "задача.yaml"))
    assert (task.name, task.columns("積み木")) == ("задача", slice(2, 5))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("tolerance", "tolerence", "unknown key `tolerence`.*`goal`.*did you mean `tolerance`"),
        ("rate: 10", "", "missing required key `rate`"),
        ("rate: 10", "rate: .nan", "`rate`"),
        ("rate: 10", "rate: 10 Hz", "`rate`"),
        ("rate: 10", "rate: 10\nrate: 20", "line 3.*duplicate key"),
        ("  kind: position", "\tkind: position", "line 9"),
        ("robot: pusher", "robot: arm", "`robot` is `arm`; choose from pusher, block"),
        ("high: [512, 512]", "high: [512]", "equally long"),
        ("kind: position", "kind: twist", "`action.kind`"),
        ("frame: block", "frame: pusher", "`frame` must name a pose"),
        ("rate: 10", "rate: !!python/object/apply:os.getpid []", "line 2"),
        ("rate: 10", "#" * 300_000, "larger than"),
        ("rate: 10", "rate: " + "[" * 5000, "fix the YAML"),
        (PUSHT, "", "key: value"),
    ],
    ids=range(14),
)
def test_a_mistake_names_the_file_and_the_key(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"pusht.yaml.*{message}") as error:
        load_task(saved(tmp_path, PUSHT.replace(old, new)))
    assert "\n" not in str(error.value)


def test_a_recipe_extends_another_and_its_own_settings_win(tmp_path):
    saved(tmp_path, "extends: paper\nscore: {weight: 0}", "plain.yaml")
    text = "extends: plain.yaml\nwith_objects: {network: {depth: 2}}"
    path = saved(tmp_path, text, "mine.yaml")
    alone, pushing = (load_recipe(path, load_task(task)) for task in ("wheeled", "pusht"))
    assert (alone.score.weight, alone.network.width, alone.network.depth) == (0, 256, 3)
    assert (pushing.score.weight, pushing.network.width, pushing.network.depth) == (0, 768, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: mine.yaml", "circle"),
        ("extends: nothing", "no such recipe"),
        ("with_objects: {trainig: {steps: 5}}", "did you mean `training`"),
        ("network: {width: 100000}", "network.width"),
    ],
)
def test_a_mistake_in_a_recipe(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_recipe(saved(tmp_path, text, "mine.yaml"), load_task("wheeled"))
