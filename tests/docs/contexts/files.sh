# A layer's input, weights and bias as .npy files.
python - <<'END'
import numpy as np

rng = np.random.default_rng(0)
for name, shape in {"x": (5, 256), "w": (32, 256), "b": 32}.items():
    np.save(name, rng.standard_normal(shape, np.float32))
END
