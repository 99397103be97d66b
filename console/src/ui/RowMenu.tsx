export { RowMenu } from "./Menu.tsx";
