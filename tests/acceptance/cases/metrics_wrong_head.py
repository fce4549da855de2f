# Two named heads, labels given as a dict. Each head is predicted perfectly,
# so both MAE values should be zero.
import keras
import numpy as np

x_in = keras.Input((1,))
weight = keras.layers.Rescaling(10.0, name="weight")(x_in)
age = keras.layers.Rescaling(1.0, name="age")(x_in)
model = keras.Model(x_in, [weight, age])
model.compile(
    loss={"weight": "mse", "age": "mse"},
    metrics={"weight": ["mae"], "age": ["mae"]},
)

x = np.ones((4, 1), "float32")
logs = model.evaluate(x, {"weight": 10 * x, "age": x}, verbose=0, return_dict=True)
print({k: float(v) for k, v in logs.items() if k == "loss" or k.endswith("mae")})
assert logs["weight_mae"] == 0 and logs["age_mae"] == 0, "MAE is not zero for exact predictions"
