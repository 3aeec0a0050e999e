vars: {tone: kind}
assert: [{type: not-contains, value: rude}]
