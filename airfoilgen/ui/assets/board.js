// Puts the server's HTML into the page's slots, and reports what the pointer and the keys do to it.
// It is outside Vue's rendering, which would walk the whole form for each frame of a drag.

const ARROWS = { ArrowUp: 1, ArrowRight: 1, ArrowDown: -1, ArrowLeft: -1 };
// An arrow key moves a handle by this share of its axis, and five times as far with Shift.
const NUDGE = 0.006;
// After this many milliseconds, a move that was not answered is taken for lost.
const PATIENCE = 1000;

function axesOf(area) {
  const [left, right, bottom, top] = area.dataset.axes.split(" ").map(Number);
  return { left, right, bottom, top };
}

// The drag that starts on an event's target, or null if that is no chart.
function dragAt(event) {
  const area = event.target.closest?.(".area");
  if (!area) return null;
  const handle = event.target.closest("[data-handle]")?.dataset.handle ?? null;
  const slot = area.closest("[data-slot]");
  return { area, slot, report: { id: `${performance.timeOrigin} ${event.timeStamp}`, chart: slot.dataset.slot, handle } };
}

export default {
  template: "<div hidden></div>",
  emits: ["drag", "action"],
  mounted() {
    document.addEventListener("pointerdown", this.press);
    document.addEventListener("keydown", this.nudge);
    document.addEventListener("click", (event) => {
      const button = event.target.closest?.("[data-action]");
      if (button) this.$emit("action", button.dataset.action);
    });
  },
  methods: {
    draw(slots) {
      const focused = document.activeElement?.dataset ?? {};
      for (const [name, html] of Object.entries(slots)) {
        const [slot, inner] = name.split("/");
        const outer = document.querySelector(`[data-slot="${slot}"]`);
        const target = inner ? outer?.querySelector(`.${inner}`) : outer;
        if (target) target.innerHTML = html;
      }
      // What had the focus may have been drawn anew.
      const kind = ["handle", "action"].find((each) => focused[each]);
      if (kind && document.activeElement === document.body) {
        document.querySelector(`[data-${kind}="${focused[kind]}"]`)?.focus({ preventScroll: true });
      }
      this.answered();
    },

    // Only one move is ever on its way. Of those that come meanwhile, the last is sent when it is answered.
    send(move) {
      this.waiting = move;
      if (this.timer && move.is_held) return;
      clearTimeout(this.timer);
      this.timer = setTimeout(this.answered, PATIENCE);
      this.waiting = null;
      this.$emit("drag", move);
    },
    answered() {
      clearTimeout(this.timer);
      this.timer = null;
      if (this.waiting) this.send(this.waiting);
    },

    press(start) {
      const drag = start.button === 0 && dragAt(start);
      if (!drag) return;
      const { slot, report } = drag;
      const box = drag.area.getBoundingClientRect();
      const { left, right, bottom, top } = axesOf(drag.area);
      const moveOf = (event, is_held) => ({
        ...report,
        x: left + ((event.clientX - box.left) / box.width) * (right - left),
        y: top - ((event.clientY - box.top) / box.height) * (top - bottom),
        rise: ((start.clientY - event.clientY) / box.height) * (top - bottom),
        is_held,
      });
      let last = null;
      const move = (event) => this.send((last = moveOf(event, true)));
      const end = () => {
        slot.removeEventListener("pointermove", move);
        if (last) this.send({ ...last, is_held: false });
      };
      slot.setPointerCapture(start.pointerId);
      slot.addEventListener("pointermove", move);
      slot.addEventListener("lostpointercapture", end, { once: true });
      if (!report.handle) move(start);
    },

    nudge(event) {
      const drag = event.key in ARROWS && dragAt(event);
      if (!drag) return;
      event.preventDefault();
      const { bottom, top } = axesOf(drag.area);
      const rise = ARROWS[event.key] * NUDGE * (event.shiftKey ? 5 : 1) * (top - bottom);
      this.send({ ...drag.report, x: 0, y: 0, rise, is_held: false });
    },
  },
};
