"""Usage: reference.py TOKENIZER.json MODEL.onnx SENTENCE...

Prints the tokens and the embedding of each sentence, by Hugging Face's tokenizers and onnxruntime.
"""

import json
import sys

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

tokenizer = Tokenizer.from_file(sys.argv[1])
tokenizer.no_padding()
session = onnxruntime.InferenceSession(sys.argv[2])
answers = []
for sentence in sys.argv[3:]:
    ids = np.array([tokenizer.encode(sentence).ids])
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    mean = session.run(None, feed)[0][0].mean(axis=0)
    answers.append([ids[0].tolist(), (mean / np.linalg.norm(mean)).tolist()])
print(json.dumps(answers))
