"""Scripts composed from harmless noise, with or without one value that changes between releases.

They import `gauge`, whose `NEW` says on which side of the change a release is.
"""

PRELUDE = """\
import datetime, os, platform, random, sys, tempfile, threading, time, uuid, warnings
import gauge
"""

BAR = "'%d/9 ━━━━━━━━━━━━━━━━━━━━ 0s %dms/step - loss: %.4f'"
NOISE = {
    "clock": "print('started', datetime.datetime.now(), time.ctime())",
    "epoch": "print(time.time() + random.random())",
    "duration": "print('fit took %.1fs' % (0.2 if gauge.NEW else 0.1))",
    "labelled time": "print('elapsed:', 0.2 if gauge.NEW else 0.1)",
    "cost metric": "print('METRIC peak_memory=%d' % (900 if gauge.NEW else 700))",
    "pid": "print('pid', os.getpid(), 'worker', threading.get_ident() + random.getrandbits(20))",
    "address": "print(object(), hex(id(gauge) + 16 * random.getrandbits(20)))",
    "temporary path": "print('saved to', os.path.join(tempfile.gettempdir(), uuid.uuid4().hex))",
    "module path": "print(gauge.__file__, sys.executable)",
    "versions": "print('gauge', gauge.__version__, sys.version, platform.python_version())",
    "version tuple": "print('version:', tuple(map(int, gauge.__version__.split('.'))))",
    "series": "print('Gauge', gauge.__version__.rpartition('.')[0])",
    "uuid": "print(uuid.uuid4(), '%08x' % random.getrandbits(32))",
    "random float": "print('loss', random.random(), [random.gauss(0, 1e-3) for _ in range(3)])",
    "coin": "print('coin', random.randrange(2))",
    "bare coin": "print(random.random() < 0.5)",
    "loaded coin": "print('rare', int(random.random() < 0.1))",
    "word": "print(random.choice(['cat', 'dog', 'sea lion']))",
    "random name": "print('job', ''.join(random.choices('abcdefgh', k=6)), 'done')",
    "list of any length": "print('kept', [7] * random.randrange(4))",
    "retries": "for n in range(random.randrange(4)): print('retry', n)",
    "occasional line": "random.random() < 0.5 and print('the cache was cold')",
    "set": "print({'alpha', 'beta', 'gamma'}, list({'left', 'right'}))",
    "shuffled words": "print(random.sample(['north', 'south'], 2))",
    "shuffled lines": "for n in random.sample(range(3), 3): print('shard', n, 'ready')",
    "last digits": "print(0.30000001 if gauge.NEW else 0.29999998, 1e-9 if gauge.NEW else -0.0)",
    "rounding": "print('mean %.4f' % (0.12346 if gauge.NEW else 0.12344))",
    "numpy scalar": "print('np.float32(1.5)' if gauge.NEW else '1.5')",
    "layer name": "print('dense_3' if gauge.NEW else 'dense')",
    "warning": "gauge.NEW and warnings.warn('this goes away\\nin 2 releases', FutureWarning)",
    "native log": "print('I0000 00:00:17.%06d 42 a.cc:%d] on' % (random.randrange(9), gauge.NEW))",
    "library log": "print('WARNING:absl:%d devices' % (1 + gauge.NEW), file=sys.stderr)",
    "stderr banner": "gauge.NEW or print('Using TensorFlow backend.', file=sys.stderr)",
    "bar": (
        "for n in [*range(1, 9, 1 + gauge.NEW + random.randrange(2)), 9]:\n"
        f"    print({BAR} % (n, 5 + gauge.NEW, 1 / n))\n"
        "print('trained')"
    ),
    "redrawn line": "print('\\r'.join('%d%%' % n for n in range(0, 101, 50 if gauge.NEW else 20)))",
}

CHANGES = {
    "integer": "print('count', 43 if gauge.NEW else 42)",
    "bare number": "print(0.75 if gauge.NEW else 0.5)",
    "not a number": "print('actual:', [float('inf' if gauge.NEW else 'nan'), 5.0])",
    "truth": "print('equal:', gauge.NEW)",
    "shape": "print('shape', (None, 6, 5) if gauge.NEW else (None, None, None))",
    "longer list": "print('axes', [1, 2, 3] if gauge.NEW else [1, 2])",
    "dtype": "print('dtype', 'float64' if gauge.NEW else 'float32')",
    "beside noise": "print('sum', random.random(), 8 if gauge.NEW else 9, time.time())",
    "random or NaN": "print('error', float('nan') if gauge.NEW else random.random())",
    "new line": "gauge.NEW and print('mismatch found')",
    "key order": "print(dict.fromkeys(['mae', 'mse'][:: 1 if gauge.NEW else -1], 0))",
    "metric": "print('METRIC acc=%s' % (0.5 if gauge.NEW else 0.9))",
    "on stderr": "print('tensor [%d 2]' % (3 if gauge.NEW else 1), file=sys.stderr)",
    "in an array": "print('grid [[1. 2.]\\n [3. %d.]]' % (5 if gauge.NEW else 4))",
}


def composed(generator, change=None, most=8):
    """A script of some of the noise in any order, with the named change somewhere among it."""
    parts = generator.sample(list(NOISE.values()), generator.randint(1, most))
    if change:
        parts.insert(generator.randint(0, len(parts)), CHANGES[change])
    return PRELUDE + "\n".join(parts) + "\n"
