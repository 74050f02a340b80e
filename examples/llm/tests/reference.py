"""Usage: reference.py MODEL_FOLDER > reference.json

Records what the transformers package makes of some questions, in f32 and greedily.
"""

import json
import sys

import torch
import transformers

QUESTIONS = [
    "What is the capital of France?",
    "Explain in 2 sentences why the sky is blue.",
    "Translate “café” and 東京 into English, then add 128 + 4096.",
]

tokenizer = transformers.AutoTokenizer.from_pretrained(sys.argv[1])
model = transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1], dtype=torch.float32)
cases = []
for question in QUESTIONS:
    turns = [{"role": "user", "content": question}]
    prompt = tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_dict=False)
    inputs = torch.tensor([prompt])
    mask = torch.ones_like(inputs)
    tokens = model.generate(inputs, attention_mask=mask, do_sample=False, max_new_tokens=48)
    answer = tokens[0, len(prompt) :].tolist()
    logits = model(inputs).logits[0, -1, ::4096].tolist()
    text = tokenizer.decode(answer, skip_special_tokens=True)
    cases.append(dict(question=question, prompt=prompt, logits=logits, answer=answer, text=text))
lines = ",\n".join(json.dumps(case, ensure_ascii=False) for case in cases)
print(f"[\n{lines}\n]")
