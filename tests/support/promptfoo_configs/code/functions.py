def prompt(context):
    return "py {{ say }}"


def call_api(prompt, options, context):
    return {"output": prompt + options["config"]["mark"]}


def get_assert(output, context):
    return {"pass": True, "score": len(output) / 20, "reason": "by length"}


def get_transform(output, context):
    return {"first": output[0]}
