"""Plots, a notebook's calls, prompts and folders."""

import pytest

from harness.intake.readings.reading import Reading
from harness.intake.stand_ins.apply import with_stand_ins
from harness.spec.source import read_code

PYPLOT = "import matplotlib.pyplot as plt\n"


def edited(code):
    return with_stand_ins(Reading(code))


def run(code, **names):
    reading = edited(code)
    assert reading.edits and not reading.stand_ins
    assert set(read_code(reading.code).imports) <= {"numpy"}
    exec(reading.code, names)
    return names


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("plt.plot(see(1), label=see(2)); plt.show()", [1, 2]),
        ("f, ax = plt.subplots(2, 3)\nfor i, a in enumerate(ax.flat): a.plot(see(i))", [*range(6)]),
        ("f, axes = plt.subplots(2, 2)\nfor row in axes:\n  for a in row: a.bar(see(0))", [0] * 4),
        ("f, ((a, b), (c, d)) = plt.subplots(2, 2)\nf.colorbar(d.imshow(see(1)), ax=a)", [1]),
        ("f, ax = plt.subplots(ncols=2)\nfor a, x in zip(ax, 'abc'): a.text(see(x))", ["a", "b"]),
        ("_, ax = plt.subplots(figsize=(1, 1))\nline, = ax.plot(see(1))", [1]),
        ("_, ax = plt.subplots(squeeze=False)\nax[0, 0].plot(see(1))", [1]),
        ("plt.ylim([min(plt.ylim()), see(1)]); plt.rcParams['font.size'] = see(2)", [1, 2]),
        ("with plt.style.context('x'):\n  for a in plt.gcf().axes: a.plot(see(1))", [1]),
        ("def draw(ax, x):\n  ax.plot(see(x))\ndraw(plt.gca(), 1)", [1]),
        ("def f():\n  import seaborn as s\n  s.heatmap(see(1), cmap=plt.cm.Blues)\nf()", [1]),
        ("[a.plot(see(1)) for a in plt.subplots(2)[1]]", [1, 1]),
        ("from google.colab import drive, files\ndrive.mount('/content/drive'); see(1)", [1]),
        ("import google.colab.files\ngoogle.colab.files.download(see(1))", [1]),
        ("from IPython.display import *\nclear_output(); see(len('a'))", [1]),
        ("from IPython import display\ndisplay.clear_output(); display.display(see(1))", [1]),
        ("get_ipython().system(see(1))", [1]),
        ("pandas = 1\nsee(1).plot(); see(2).plot.bar(); plt.grid()", [1, 2]),
    ],
)
def test_plots_do_nothing_but_their_arguments_are_evaluated(code, expected):
    seen = []
    run(PYPLOT + code, see=seen.append)

    assert seen == expected


def test_plot_model_does_nothing_but_is_still_imported():
    code = edited("from keras.utils.vis_utils import plot_model\nplot_model(build())").code

    assert code.startswith("from keras.utils.vis_utils import plot_model\n")
    assert code.endswith("\nIgnored().plot_model(build())\n")


def test_an_error_inside_a_plot_is_not_swallowed():
    with pytest.raises(ZeroDivisionError):
        run(PYPLOT + "with plt.xkcd():\n    plt.plot(1 / 0)")


@pytest.mark.parametrize(
    "code",
    [
        "model(plt.imread('a.png'))",
        "jet = plt.get_cmap('jet')\ncolours = jet(x)[:, :3] * 255",
        "import io\nb = io.BytesIO()\nplt.savefig(b)\ndecode(b.getvalue())",
        "counts, bins, _ = plt.hist(x)",
        "def figure():\n    return plt.figure()\nlog(figure())",
        "a, b = plt.figure().subplots(2)",
        "from pylab import *\nplot(arange(3))",
    ],
)
def test_matplotlib_stays_if_its_results_are_used(code):
    reading = edited(f"import seaborn as sns\n{PYPLOT}sns.set()\n{code}")

    assert 'matplotlib.use("Agg")' in reading.code and code in reading.code
    assert "seaborn" not in read_code(reading.code).imports
    assert with_stand_ins(reading) == reading


def test_display_prints_and_a_pause_does_not_wait(capsys):
    run("display('a', 2)\ninput('Press a key')\nprint('done')")

    assert capsys.readouterr().out == "'a'\n2\nPress a key\ndone\n"


@pytest.mark.parametrize("code", ["n = int(input())", "while True:\n    input()"])
def test_an_answer_that_matters_is_asked_for(code):
    assert edited(code).code == code
    assert [ask.kind for ask in edited(code).doubts] == ["data"]


@pytest.mark.parametrize(
    ("code", "file"),
    [
        ("save('/content/m.h5'); load('/content/m.h5')", "content/m.h5"),
        ("D = '/kaggle/working'\nsave(D + '/m.h5'); load(f'{D}/m.h5')", "kaggle/working/m.h5"),
        ("save(f'/content/a/{1}.h5'); load('/content/a/1.h5')", "content/a/1.h5"),
        ("save('/home/me/%d.h5' % 1)", "home/me/1.h5"),
        ("import os\nsave(os.path.join('/data/run', 'm'))", "data/run/m"),
        ("import os\nD = '/content/a'\nos.mkdir(D)\nsave(D + '/m')", "content/a/m"),
        ("import os\nos.chdir('/content/a')\nsave('m'); load('/content/a/m')", "content/a/m"),
        ("from pathlib import Path\n(Path('/mnt/a') / 'm').write_text('')", "mnt/a/m"),
        ("def f(to):\n    with open(to, 'w'): pass\nf('/out/m')", "out/m"),
        (r"save(r'C:\Users\me\m.h5'); load('C:/Users/me/m.h5')", "C/Users/me/m.h5"),
        (r"save('D:\temp\new.h5')", "D/temp/new.h5"),
        (r"save(f'D:\\a\\{1}.h5')", "D/a/1.h5"),
    ],
)
def test_folders_that_are_written_to_move_and_exist(code, file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Checked before it runs, so that a fault here cannot write outside the test's folder.
    assert "HERE + " in edited(code).code

    run(code, save=lambda path: open(path, "w").close(), load=lambda path: open(path).close())

    assert (tmp_path / file).is_file()
    assert edited(code).doubts == ()


def test_a_file_that_is_only_read_is_asked_for():
    reading = edited("x = np.load('/content/drive/x.npy')\nmodel.save('/content/m.keras')")

    assert "np.load('/content/drive/x.npy')" in reading.code
    assert [ask.what for ask in reading.doubts] == [
        "`/content/drive/x.npy`, or code that makes up its contents"
    ]


@pytest.mark.parametrize(
    "code",
    [
        "with tf.device('/gpu:0'): Strategy(['/job:a/task:0', '/CPU:0'])",
        "save('/tmp/m.h5'); open('/proc/self/status'); open('/dev/null', 'w')",
        "save(folder + '/data/m.h5'); save(f'{folder}/content/m.h5')",
        "save('/content/../../m.h5')",
        "file['/layers/dense']; print('/content')",
        "def input(): pass\ninput()",
    ],
)
def test_other_text_with_slashes_is_left_alone(code):
    assert edited(code) == Reading(code)
