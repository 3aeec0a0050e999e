export default class Marker {
  constructor(options) {
    this.mark = options.config.mark;
  }
  id() {
    return "marker";
  }
  async callApi(prompt, context) {
    return context.vars.say === "error" ? { error: "no" } : { output: ` ${prompt}${this.mark} ` };
  }
}
