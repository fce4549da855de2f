# A model with one input, declared as a one-element list, warns when it gets a plain array.
import keras
import numpy as np

features = keras.Input((3,), name="features")
model = keras.Model(inputs=[features], outputs=keras.layers.Dense(1)(features))
print(model.predict(np.zeros((2, 3), "float32"), verbose=0).shape)
