import type { Answer, Question, ToFrame, ToHost } from "./messages";

/** The page around this frame. What it says is only ever data: its scripts are not trusted to decide. */
export class HostPage {
  private readonly asked = new Map<number, (answer: Answer) => void>();

  constructor(
    private readonly origin: string,
    hear: (message: Exclude<ToFrame, Answer>) => void,
  ) {
    addEventListener("message", ({ source, origin: sender, data }: MessageEvent<ToFrame | null>) => {
      if (source !== parent || sender !== origin || !data) return;
      if (data.type !== "answer") return hear(data);
      this.asked.get(data.question)?.(data);
      this.asked.delete(data.question);
    });
  }

  tell(message: ToHost): void {
    parent.postMessage(message, this.origin);
  }

  ask(what: Question): Promise<unknown> {
    // Not counted up, so that a late answer to the frame's last load fits no question of this one.
    const question = Math.random();
    this.tell({ ...what, question });
    return new Promise((resolve, reject) => {
      this.asked.set(question, ({ value, error }) => (error === undefined ? resolve(value) : reject(new Error(error))));
    });
  }
}
