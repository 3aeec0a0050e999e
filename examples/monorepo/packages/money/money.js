exports.format = (cents) => `$${(cents / 100).toFixed(2)}`;

exports.discounted = (cents, percent) => Math.round((cents * (100 - percent)) / 100);
