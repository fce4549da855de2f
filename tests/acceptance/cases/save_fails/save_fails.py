import keras
import numpy as np

keras.utils.set_random_seed(0)
x = np.random.rand(32, 4).astype("float32")
y = np.random.rand(32, 1).astype("float32")
model = keras.Sequential(
    [keras.Input((4,)), keras.layers.Dense(8, activation="relu"), keras.layers.Dense(1)]
)
model.compile(optimizer="adam", loss="mse")
model.fit(x, y, epochs=1, verbose=0)
print("trained")
model.save("model.keras")
loaded = keras.saving.load_model("model.keras")
np.testing.assert_allclose(model.predict(x, verbose=0), loaded.predict(x, verbose=0))
print("saved and reloaded")
