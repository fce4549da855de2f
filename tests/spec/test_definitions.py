import pytest

from harness.spec.definitions import (
    calls_nothing,
    leaves_main_unrun,
    leaves_tests_unrun,
    only_defines,
)

TEST = "def test_it():\n    assert False\n"
CASE = "class Case(unittest.TestCase):\n    size = 3\n    def test_it(self):\n        self.fail()\n"
MAIN = "def main():\n    fit()\n"

NOTHING_RUNS = {
    "a test": TEST,
    "an async test": "async " + TEST,
    "a class of tests": "import unittest\n" + CASE,
    "a main that nothing calls": '"""About it."""\nimport keras\n' + MAIN,
    "a layer": "class L(keras.Layer):\n    @property\n    def size(self):\n        return 1",
    "marks": "@pytest.mark.parametrize('x', [np.ones(2)])\n@mock.patch('a.b')\n" + TEST,
    "a marked class": "@test_util.run_all_in_graph_and_eager_modes\n" + CASE,
    "a fixture": "@pytest.fixture(scope='module')\ndef model():\n    pass\n" + TEST,
    "constants": "SIZES = [1, 2 * 3]\nlayers = tf.keras.layers\nf = lambda: g()\n" + TEST,
    "settings": "os.environ['A'] = '1'\nos.environ.setdefault('B', '2')\n" + TEST,
    "a module's marks": "jax = pytest.importorskip('jax')\npytestmark = pytest.mark.slow\n" + TEST,
    "an optional import": "try:\n    import jax\nexcept ImportError:\n    jax = None\n" + TEST,
    "a mistyped guard": MAIN + "if __name__ == 'main':\n    main()",
    "a seed": MAIN + "keras.utils.set_random_seed(0)\nnp.random.seed(0)",
    "a main without its brackets": MAIN + "main",
    "versions that are printed": "print('Keras', keras.__version__)\n" + MAIN,
    "newer syntax than ours": "import a\n\n@tf.function\ndef f[T = int](x: T):\n\n    fit()\n",
    "an empty guard": MAIN + "if __name__ == '__main__':\n    pass",
    "a function that is never traced": "@tf.function\n" + MAIN,
}
SOMETHING_RUNS = {
    "an import alone": "import keras",
    "a class without methods": "class Both(keras.Model, dict):\n    pass",
    "a call": TEST + "test_it()",
    "a call beside newer syntax": "def f[T = int](x: T):\n    fit()\nf(1)",
    "a guarded call": CASE + "if __name__ == '__main__':\n    unittest.main()",
    "work beside an unused function": TEST + "history = model.fit(x)",
    "work inside a preparing call": MAIN + "logging.info(main())",
    "a function with seed in its name": "def fit_with_seed(n):\n    fit()\nfit_with_seed(1)",
    "a lookup": MAIN + "tf.contrib",
    "an assertion": MAIN + "assert keras.a == 1",
    "a loop": MAIN + "for _ in dataset:\n    pass",
    "a decorator that registers": "@keras.saving.register_keras_serializable()\n" + MAIN,
    "a decorator that checks its arguments": "@tf.function(input_signature=[1])\n" + MAIN,
    "the script's own decorator": "def run(f):\n    f()\n@run\n" + TEST,
    "a default": "def f(x=keras.ops.ones(2)):\n    pass",
    "a class body": "class A:\n    layer = keras.layers.Dense(1)\n    def f(self):\n        pass",
    "a metaclass": "class A(metaclass=M):\n    def f(self):\n        pass",
    "a hook": "class A:\n    def __init_subclass__(cls):\n        fit()\nclass B(A):\n    pass",
    "code that does not parse": MAIN + "fit(:",
}


@pytest.mark.parametrize("case", NOTHING_RUNS)
def test_a_script_that_never_calls_its_functions_only_defines(case):
    assert only_defines(NOTHING_RUNS[case])


@pytest.mark.parametrize("case", SOMETHING_RUNS)
def test_a_script_that_may_do_real_work_gets_the_benefit_of_the_doubt(case):
    assert not only_defines(SOMETHING_RUNS[case])


def test_imports_alone_call_nothing():
    assert calls_nothing("import keras\nfrom os import path")


@pytest.mark.parametrize("tests", [TEST, CASE], ids=["a function", "a class"])
@pytest.mark.parametrize(
    "setup",
    [
        "X = np.ones(3)",
        "keras.utils.set_random_seed(0)",
        "DATA = Path(__file__).parent / 'data'",
        "for gpu in gpus():\n    grow(gpu)",
        "def main():\n    unittest.main()",
        "def main():\n    prepare()\nmain()",
        "def build():\n    return Model()\nMODEL = build()",
    ],
)
def test_tests_are_unrun_whatever_is_set_up_beside_them(setup, tests):
    assert leaves_tests_unrun(f"{setup}\n{tests}")


@pytest.mark.parametrize(
    "source",
    [
        TEST + "test_it()",
        TEST + "for one in [test_it]:\n    one()",
        TEST + "for name, one in list(globals().items()):\n    one()",
        TEST + "sys.exit(pytest.main([__file__]))",
        CASE + "tf.test.main()",
        CASE + "def main():\n    unittest.main()\nmain()",
        TEST + "def go():\n    test_it()\nclass A:\n    x = go()",
        "def run(f):\n    f()\n@run\n" + TEST,
        "def test_step(x):\n    return model(x)\nmodel.fit(x)",
        "class M(keras.Model):\n    def test_step(self, data):\n        pass\nfit()",
        "model.fit(x)",
        "def test_data():\n    return [1]\nmodel.fit(x)",
        "def testbed():\n    pass\nmodel.fit(x)",
    ],
)
def test_a_script_that_may_run_its_tests_or_has_none_is_not_accused(source):
    assert not leaves_tests_unrun(source)


@pytest.mark.parametrize(
    ("rest", "unrun"),
    [
        ("x = np.ones(3)", True),
        ("def go():\n    main()\nseed(0)", True),
        ("seed(0)\nif __name__ == '_main_':\n    main()", True),
        ("seed(0)\nif __name__ == '__main__':\n    main()", False),
        ("app.run(main)", False),
        ("def go():\n    main()\ngo()", False),
        ("def reproduce():\n    pass\nreproduce()", False),
        ("fire.Fire()", False),
    ],
)
def test_a_main_is_unrun_unless_running_code_names_it(rest, unrun):
    assert leaves_main_unrun(MAIN + rest) is unrun


@pytest.mark.parametrize(
    "call",
    ["cProfile.run('main()')", "timeit('main()', setup)", "main()" + " + a" * 1200],
    ids=["a profiler", "a timer", "a long sum"],
)
def test_a_main_that_is_called_from_a_text_or_deep_in_a_sum_is_run(call):
    assert not leaves_main_unrun(MAIN + call)
