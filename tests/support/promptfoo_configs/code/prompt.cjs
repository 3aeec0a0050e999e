module.exports = async ({ vars }) => `js ${vars.say}`;
