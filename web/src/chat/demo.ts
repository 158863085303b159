// The page functions of the demo.
import { setTheme } from "../ui/preferences";
import type { PageFunction } from "./functions";

const phrases = (language: string, ...said: string[]): object[] => said.map((phrase) => ({ phrase, language }));
const label = (en: string, zh: string): object => ({ label: { en, zh } });
const noParameters = { type: "object", properties: {}, additionalProperties: false };

export const demoFunctions: PageFunction[] = [
  {
    name: "get_time",
    description: "Read the current date, time and time zone on the user's device.",
    level: "L1",
    parameters: noParameters,
    display: {
      summary: { en: "Read the time on this device", zh: "读取本机时间" },
      fields: { local_time: label("Local time", "本地时间"), time_zone: label("Time zone", "时区") },
    },
    examples: [
      ...phrases("en", "what time is it", "what time is it now", "what's the time", "what is the time"),
      ...phrases("zh", "现在几点", "现在几点了", "几点了", "当前时间"),
    ],
    run: () => ({
      local_time: new Date().toLocaleString(document.documentElement.lang, { dateStyle: "full", timeStyle: "medium" }),
      time_zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    }),
  },
  {
    name: "get_device_info",
    description: "Read the user's browser, language and screen size.",
    level: "L1",
    parameters: noParameters,
    display: {
      summary: { en: "Read this device's details", zh: "读取设备信息" },
      fields: {
        browser: label("Browser", "浏览器"),
        language: label("Language", "语言"),
        screen: label("Screen", "屏幕"),
      },
    },
    examples: [
      ...phrases("en", "show device information", "device info", "what device am I using", "what browser am I using"),
      ...phrases("zh", "设备信息", "查看设备信息", "我用的是什么设备", "我用的是什么浏览器"),
    ],
    run: () => ({
      browser: navigator.userAgent,
      language: navigator.language,
      screen: `${screen.width} × ${screen.height}`,
    }),
  },
  {
    name: "set_theme",
    description: "Change this page's colour theme.",
    level: "L2",
    parameters: {
      type: "object",
      required: ["theme"],
      properties: { theme: { type: "string", enum: ["light", "dark", "system"] } },
      additionalProperties: false,
    },
    display: {
      summary: { en: "Change the theme to {theme}", zh: "把主题切换为{theme}" },
      fields: {
        theme: {
          ...label("Theme", "主题"),
          choices: {
            light: { en: "light", zh: "浅色" },
            dark: { en: "dark", zh: "深色" },
            system: { en: "system", zh: "跟随系统" },
          },
        },
        previous: label("Before", "原主题"),
      },
    },
    examples: [
      ...phrases(
        "en",
        "change the theme to {theme}",
        "switch to the {theme} theme",
        "switch to {theme} mode",
        "{theme} mode",
      ),
      ...phrases(
        "zh",
        "把主题切换为{theme}",
        "切换到{theme}主题",
        "切换到{theme}模式",
        "换成{theme}主题",
        "{theme}模式",
      ),
    ],
    undo: { tool: "set_theme", arguments: { theme: "/result/previous" } },
    run({ theme }) {
      const previous = document.documentElement.dataset.theme || "system";
      setTheme(String(theme));
      return { theme, previous };
    },
  },
];
