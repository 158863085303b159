import { newID } from "../ui/page";
import { keep, recall } from "../ui/storage";
import type { Connection } from "./connection";

export interface Message {
  id?: string;
  text: string;
  model?: string;
  attachments?: string[];
  context?: unknown;
  replaces?: number;
}

/** Messages that the server has yet to acknowledge. They show faintly, and outlive a reload. */
export class Outbox {
  private readonly unacknowledged = new Set<Message>();

  constructor(
    private readonly list: HTMLElement,
    private readonly connection: Connection,
    private readonly shown: () => void,
  ) {}

  /** What an earlier load of this chat left unsent. */
  left(): Message[] {
    return recall<Message[]>(`outbox ${this.connection.session}`, []);
  }

  /** Resolves once the message is stored, and throws if it is refused. */
  async send(given: Message): Promise<void> {
    const message = { id: newID(), ...given };
    const bubble = Object.assign(document.createElement("div"), { className: "bubble", textContent: message.text });
    bubble.dataset.clientId = message.id;
    this.list.append(bubble);
    this.shown();
    try {
      await this.connection.open();
      this.unacknowledged.add(message);
      this.save();
      await this.connection.command({ type: "message", ...message });
    } finally {
      this.unacknowledged.delete(message);
      this.save();
      bubble.remove();
    }
  }

  /** Removes the stand-ins of messages that the transcript now has. */
  settle(transcript: HTMLElement): void {
    for (const bubble of this.list.querySelectorAll<HTMLElement>(".bubble")) {
      if (transcript.querySelector(`[data-client-id="${bubble.dataset.clientId}"]`)) bubble.remove();
    }
  }

  private save(): void {
    keep(`outbox ${this.connection.session}`, [...this.unacknowledged]);
  }
}
